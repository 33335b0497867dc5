import hashlib

from runners.contract import Dataset


def test_data_is_fetched_once_checked_and_mounted_read_only(run_probe, index):
    index.files["weights.bin"] = b"weights"
    data = Dataset(url=f"{index.address}/files/weights.bin", sha256=hashlib.sha256(b"weights").hexdigest())
    script = (
        "import os\npath = os.environ['REPRO_DATA_NET'] + '/weights.bin'\nprint(open(path).read())\nopen(path, 'w')"
    )
    assert "sha256" in run_probe(script, data={"net": data.model_copy(update={"sha256": "0" * 64})}).reason
    assert run_probe(script, data={"net": data}).stdout == "weights\n"
    del index.files["weights.bin"]
    again = run_probe(script, data={"net": data})
    assert again.stdout == "weights\n"
    assert "Read-only" in again.raised.message
