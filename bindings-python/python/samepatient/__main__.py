"""``python -m samepatient``."""

import sys

from samepatient.cli import main

sys.exit(main())
