"""Ends a command that cannot be carried out, with the cause in words."""

import errno
import json
import sqlite3
import sys
from typing import NoReturn

from bot.cli.options import BAD_INPUT
from bot.present.document import printable
from bot.recipe.errors import BadInput
from bot.store.database import explain
from runners.settings import SettingError

OF_THE_DISK = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EACCES, errno.ENOTDIR, errno.EEXIST)


def refuse(error: Exception) -> NoReturn:
    if isinstance(error, BadInput | SettingError):
        code, message = error.code if isinstance(error, BadInput) else "bad_setting", str(error)
    elif isinstance(error, sqlite3.DatabaseError):
        code, message = "store", explain(error)
    elif isinstance(error, OSError) and error.errno in OF_THE_DISK:
        place = f" (`{error.filename}`)" if error.filename else ""
        mend = "REPROBOT_HOME must be a writable folder, on a disk that has room."
        code, message = "disk", f"{error.strerror}{place}. {mend}"
    else:
        raise error  # a bug of ours, whose traceback is wanted
    tell_program(code, message, getattr(error, "example", None))
    print(f"error: {printable(message)}", file=sys.stderr)
    if example := getattr(error, "example", None):
        print("\nFor example:\n", *printable(example).split("\n"), sep="\n    ", file=sys.stderr)
    sys.exit(BAD_INPUT)


def tell_program(code: str, message: str, example: str | None = None) -> None:
    """With `--json`, standard output is one JSON value, whatever happens."""
    if "--json" in sys.argv:
        print(json.dumps({"error": {"code": code, "message": message, **({"example": example} if example else {})}}))
