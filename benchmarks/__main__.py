"""Print every benchmark table, or those of the modules named."""

import subprocess
import sys

from benchmarks.common import parser

WITH_DATA = (
    "selection",
    "panels",
    "scale",
    "commands",
    "wu_cheng",
    "adult",
    "guarantee",
    "reason_codes",
    "serving",
    "images_and_text",
    "pretrained",
    "suite",
    "mechanisms",
    "acquisition",
    "supervised",
    "small_tables",
    "relevance",
    "survival",
    "several_targets",
    "subgroups",
)
GENERATED = ("synthetic", "explain_speed", "leaks", "noise")

options = parser(__doc__)
options.add_argument("names", nargs="*", help=f"some of: {', '.join(WITH_DATA + GENERATED)}")
args = options.parse_args()
# Each gets its own process, so that one's memory and compilations do not count for the next.
for name in args.names or WITH_DATA + GENERATED:
    data = [] if name in GENERATED else [str(args.data)]
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *data], check=True)
