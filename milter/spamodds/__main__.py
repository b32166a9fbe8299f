import sys

from spamodds.cli.main import main

sys.exit(main())
