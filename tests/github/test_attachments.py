import io
import zipfile

import pytest

from bot.github.attachments import MAX_BYTES, MAX_FILES, MAX_LINKS, MAX_TEXT_BYTES, fetch_linked


@pytest.fixture
def fetch(github):
    return lambda *texts, **options: fetch_linked(texts, github.address, github.address, **options)


def zipped(files, method=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def test_attachments_are_read_with_no_credentials(github, fetch, write, monkeypatch):
    monkeypatch.setenv("NETRC", str(write("netrc", "default login operator password secret")))
    archive = zipped({"a/b.py": "two", "__MACOSX/a/._b.py": "\0", "weights.pt": "x"})
    script, picture = github.attach("my%20bug.py", b"\xef\xbb\xbfone"), github.attach("a.py.png", b"x")
    linked = fetch(f"[bug.py]({script}), {picture}", f"See {github.attach('all.zip', archive)}.")
    assert (linked.files, linked.left_out) == ({"my bug.py": "one", "a/b.py": "two"}, {})
    assert not github.credentials_sent


@pytest.mark.parametrize(
    "form",
    [
        "https://gist.github.com/reporter/{}#file-bug-py",
        "https://gist.github.com/{}",
        "https://gist.githubusercontent.com/reporter/{}/raw/bug.py",
        "https://colab.research.google.com/gist/reporter/{}/bug.ipynb",
    ],
)
def test_a_gist_is_pinned_to_its_revision_and_counts_only_as_it_was_approved(github, fetch, form):
    gist, revision = github.write_gist({"bug.py": "approved", "data.csv": "1"})
    approved = github.now()
    linked = fetch(form.format(gist), approved=approved)
    assert (linked.files, linked.sources) == ({"bug.py": "approved"}, [f"https://gist.github.com/{gist}/{revision}"])
    github.write_gist({"bug.py": "edited"}, gist)
    late = fetch(form.format(gist), approved=approved)
    assert (late.files, list(late.left_out.values())) == ({}, ["it was changed after the command"])
    assert fetch(*linked.sources, approved=approved).files == {"bug.py": "approved"}


@pytest.mark.parametrize(("ref", "after_a_push"), [("main", {}), ("a" * 40, {"bug.ipynb": "{}"})])
def test_a_notebook_on_a_branch_counts_only_until_the_next_push(github, fetch, ref, after_a_push):
    github.files["notes/bug.ipynb"], github.repo["pushed_at"] = "{}", github.now()
    link, approved = f"https://colab.research.google.com/github/acme/lib/blob/{ref}/notes/bug.ipynb", github.now()
    assert fetch(link, approved=approved).files == {"bug.ipynb": "{}"}
    github.repo["pushed_at"] = github.now()
    assert fetch(link, approved=approved).files == after_a_push


def test_no_other_host_is_asked(github, fetch, index):
    index.hanging.add("bug.py")
    elsewhere = f"{index.address}/files/bug.py"
    linked = fetch(elsewhere, f"{index.address}/user-attachments/files/1/bug.py", github.attach("bug.py", elsewhere))
    assert (list(linked.left_out.values()), index.hung) == (["it leads away from GitHub"], [])


@pytest.mark.parametrize(
    ("name", "content", "why"),
    [
        ("a.py", b"x" * (MAX_TEXT_BYTES + 1), "too large"),
        ("a.ipynb", b"x" * (MAX_BYTES + 1), "too large"),
        ("a.zip", zipped({"a.ipynb": b"x" * 3 * MAX_BYTES}), "too large"),
        ("a.zip", zipped({f"{number}.py": "" for number in range(MAX_FILES + 1)}), "more than"),
        ("a.zip", zipped({"a.py": ""}, zipfile.ZIP_BZIP2), "unusual"),
        ("a.zip", b"PK", "cannot be unpacked"),
        ("a.txt", b"\xff", "not UTF-8"),
    ],
    ids=range(7),
)
def test_what_is_too_large_or_unreadable_is_left_out_with_the_cause(github, fetch, name, content, why):
    linked = fetch(github.attach(name, content))
    assert (linked.files, [why in cause for cause in linked.left_out.values()]) == ({}, [True])


def test_only_a_few_links_are_followed(github, fetch):
    linked = fetch(*(github.attach(f"{number}.py", b"x") for number in range(50)))
    assert (len(linked.files), len(linked.left_out)) == (MAX_LINKS, 1)
