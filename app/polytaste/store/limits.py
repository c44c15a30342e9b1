"""What the store accepts, over HTTP and from files alike. Lengths are in characters."""

MAX_ID_LENGTH = 256
MAX_TYPE_LENGTH = 64
MAX_EVENT_TYPES = 1_000
MAX_TITLE_LENGTH = 1_000
MAX_TEXT_LENGTH = 50_000
MAX_CATEGORY_LENGTH = 256
MAX_CATEGORIES = 2_000
MAX_VECTOR_LENGTH = 4_096
MAX_MAGNITUDE = 1e12
# Names among all items, and among all users: each is a column in every server.
MAX_ATTRIBUTES = 200
MAX_ATTRIBUTE_NAME_LENGTH = 64
MAX_ATTRIBUTE_LENGTH = 2_048
MAX_ATTRIBUTE_ENTRIES = 1_000
# All of an item's or a user's, in bytes of JSON. They must fit into a row of an export.
MAX_ATTRIBUTES_BYTES = 500_000
# Whole numbers are exact up to here, bar codes among them.
MAX_ATTRIBUTE_NUMBER = 2**53
MAX_INTERESTS = 50
MAX_SCENARIOS = 1_000
# Of models and scenarios.
NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$"

# Unix seconds of the years 1900 and 2200.
EARLIEST_TIME = -2_208_988_800
LATEST_TIME = 7_258_118_400
# A Unix time this large is in thousandths of the unit tried before: milli-, micro-, then nanoseconds.
FINER_UNIT_FROM = 1e11
# A whole number of so many digits is a date, if it is a real one in these years.
COMPACT_DATES = {8: "%Y%m%d", 14: "%Y%m%d%H%M%S"}
COMPACT_YEARS = range(1950, 2100)

# Control characters cannot travel in a URL path. The pattern means the same in Python, Rust and RE2.
NO_CONTROL_CHARACTERS = r"^[^\x00-\x1f\x7f]*$"
# HTTP clients resolve these as path segments, so no route could reach them.
UNREACHABLE_IDS = (".", "..")
