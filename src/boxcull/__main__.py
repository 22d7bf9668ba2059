"""`python -m boxcull`, the same as `boxcull`."""

import sys

from boxcull.cli import main

if __name__ == "__main__":
    sys.exit(main())
