"""Ends a command that cannot be carried out, with the cause in words."""

import errno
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
        message = str(error)
    elif isinstance(error, sqlite3.DatabaseError):
        message = explain(error)
    elif isinstance(error, OSError) and error.errno in OF_THE_DISK:
        place = f" (`{error.filename}`)" if error.filename else ""
        message = f"{error.strerror}{place}. REPROBOT_HOME must be a writable folder, on a disk that has room."
    else:
        raise error  # a bug of ours, whose traceback is wanted
    print(f"error: {printable(message)}", file=sys.stderr)
    if example := getattr(error, "example", None):
        print("\nFor example:\n", *printable(example).split("\n"), sep="\n    ", file=sys.stderr)
    sys.exit(BAD_INPUT)
