"""A Jupyter notebook, as the report that someone would paste from it."""

from typing import Any

from pydantic import BaseModel, Field, ValidationError

from bot.recipe.errors import BadInput

MAX_NOTEBOOK_CHARS = 25_000_000  # its pictures count; GitHub's own limit on an attachment


class _Output(BaseModel):
    text: list[str] | str = ""
    data: dict[str, Any] = Field(default_factory=dict)
    ename: str = ""
    evalue: str = ""


class _Cell(BaseModel):
    cell_type: str
    source: list[str] | str = ""
    outputs: list[_Output] = Field(default_factory=list)


class _Notebook(BaseModel):
    cells: list[_Cell]


def notebook_as_markdown(text: str) -> str:
    try:
        cells = _Notebook.model_validate_json(text).cells
    except ValidationError:
        raise BadInput("This is not a Jupyter notebook of format 4. Save it again as `.ipynb`.") from None
    parts = []
    for cell in cells:
        source = "".join(cell.source)
        parts.append(f"`````python\n{source}\n`````" if cell.cell_type == "code" else source)
        for output in cell.outputs:
            error = output.ename and f"Traceback (most recent call last):\n{output.ename}: {output.evalue}"
            shown = error or "".join(output.text) or "".join(map(str, output.data.get("text/plain", "")))
            parts.append(f"The cell shows\n`````text\n{shown[:3000]}\n`````")
    return "\n\n".join(parts)
