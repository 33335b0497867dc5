import pytest

from bot.reading.hub_models import choose_files, uses_in
from runners.contract import Pretrained

FILES = ("README.md", "config.json", "vocab.txt", "model.safetensors", "tf_model.h5", "onnx/config.json", "big.ckpt")


@pytest.mark.parametrize(
    ("script", "names"),
    [
        ("name = 'org/a'\nAutoModel.from_pretrained(name).eval()", ["org/a"]),
        ("for name in ['a', 'b']:\n    transformers.AutoTokenizer.from_pretrained(name)", ["a", "b"]),
        ("pipeline('fill-mask', model='org/a')", ["org/a"]),
        ("SentenceTransformer('small')", ["sentence-transformers/small"]),
        ("timm.create_model('net.a1', pretrained=True), timm.create_model('other')", ["timm/net.a1"]),
        ("model.save_pretrained('out')\nAutoModel.from_pretrained('out')", []),
        ("M.from_pretrained('../up'), M.from_pretrained('/abs'), M.from_pretrained('a', revision='../b')", []),
        ("hf_hub_download('org/a', 'x.csv', repo_type='dataset')", []),
        ("\n".join(f"M.from_pretrained('m{n}')" for n in range(9)), [f"m{n}" for n in range(5)]),
    ],
)
def test_the_models_that_a_script_names(script, names):
    assert [use.name for use in uses_in(script)] == names


@pytest.mark.parametrize(
    ("script", "files"),
    [
        ("AutoTokenizer.from_pretrained('a')", {"config.json", "vocab.txt"}),
        ("AutoModel.from_pretrained('a')", {"config.json", "vocab.txt", "model.safetensors"}),
        ("TFAutoModel.from_pretrained('a')", {"config.json", "vocab.txt", "model.safetensors", "tf_model.h5"}),
        ("hf_hub_download('a', filename='config.json', subfolder='onnx')", {"onnx/config.json"}),
        ("snapshot_download('a')", set(FILES)),
    ],
)
def test_only_files_that_it_can_need_are_chosen(script, files):
    assert set(choose_files(uses_in(script), Pretrained(name="a", files=FILES)).files) == files
