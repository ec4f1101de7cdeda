"""`python -m bnlearn_clr` is the command `bnlearn-clr`."""

import sys

from bnlearn_clr._cli import main

if __name__ == "__main__":
    sys.exit(main())
