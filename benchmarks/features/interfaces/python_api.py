import sys

from scraper import Spec

sys.exit(not Spec.load(sys.argv[1]).run().ok)
