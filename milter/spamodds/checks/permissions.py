"""Whether another user could use a file, going by its mode."""

import os
import pwd
from pathlib import Path


def permits(path: Path, user: pwd.struct_passwd, wanted: int) -> bool:
    """`wanted` combines os.R_OK, os.W_OK and os.X_OK."""
    found = path.stat()
    if found.st_uid == user.pw_uid:
        granted = found.st_mode >> 6
    elif found.st_gid in os.getgrouplist(user.pw_name, user.pw_gid):
        granted = found.st_mode >> 3
    else:
        granted = found.st_mode
    return user.pw_uid == 0 or granted & wanted == wanted
