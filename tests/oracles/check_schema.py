"""Usage: check_schema.py SCHEMA SHOT...

Prints whether each shot file fits the schema.
"""

import json
import sys
import tomllib
from pathlib import Path

from jsonschema import Draft7Validator

schema = json.loads(Path(sys.argv[1]).read_text())
Draft7Validator.check_schema(schema)
fits = Draft7Validator(schema).is_valid
print(json.dumps({name: fits(tomllib.loads(Path(name).read_text())) for name in sys.argv[2:]}))
