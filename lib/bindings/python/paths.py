# SPDX-License-Identifier: MIT
"""paths.py PREFIX: prints Python's headers, its extensions' suffix, and where to install."""

import site
import sys
import sysconfig

if sys.version_info >= (3, 9):
    prefix = sys.argv[1]
    # Debian's list for /usr starts with a directory under /usr/local.
    searched = [
        path
        for path in site.getsitepackages()
        if path.startswith((f"{prefix}/lib/", f"{prefix}/lib64/"))
    ]
    elsewhere = f"{prefix}/lib/python{sysconfig.get_python_version()}/site-packages"
    print(
        sysconfig.get_config_var("INCLUDEPY"),
        sysconfig.get_config_var("EXT_SUFFIX"),
        searched[0] if searched else elsewhere,
    )
