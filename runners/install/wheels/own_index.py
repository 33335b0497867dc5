"""uv takes a package from the first index that lists it, and a project's own index may list stale copies of many."""

import html
from collections.abc import Sequence
from pathlib import Path

from runners.activity import Activity
from runners.fetch import pages


def copy_pages(index: str, names: Sequence[str], into: Path, activity: Activity) -> str:
    """The address of an index that has only these packages, with their files where they were."""
    for name in names:
        if page := pages.project_page(index, name, activity, absent=(403, 404)):  # PyTorch's says 403
            links = []
            for file in page.packages:
                checksum = f"#sha256={file.digests['sha256']}" if "sha256" in file.digests else ""
                attributes = {
                    "href": file.url + checksum,
                    "data-requires-python": file.requires_python,
                    "data-core-metadata": file.has_metadata and "true",
                    "data-yanked": file.is_yanked and "yanked",
                }
                written = " ".join(f'{key}="{html.escape(value)}"' for key, value in attributes.items() if value)
                links.append(f"<a {written}>{html.escape(file.filename)}</a>")
            (into / name).mkdir(parents=True)
            (into / name / "index.html").write_text("\n".join(links))
    into.mkdir(exist_ok=True)
    return into.as_uri()
