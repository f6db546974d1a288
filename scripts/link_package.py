"""Makes the package in a build folder importable by this Python, as an editable install would.

pip would compile the library a second time. This only adds the package's metadata, and a path to its folder.
"""

import os
import shutil
import sys
import sysconfig
from pathlib import Path

from scikit_build_core.build import prepare_metadata_for_build_wheel

ROOT = Path(__file__).resolve().parent.parent


def main() -> None:
    folder = Path(sys.argv[1]).resolve()
    for old in folder.glob("zipflow-*.dist-info"):
        shutil.rmtree(old)
    os.chdir(ROOT)
    prepare_metadata_for_build_wheel(str(folder))
    Path(sysconfig.get_path("purelib"), "zipflow.pth").write_text(f"{folder}\n")


if __name__ == "__main__":
    main()
