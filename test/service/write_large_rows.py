"""Commits 300 rows of 1 MB that don't compress to a new table, and prints each value's MD5."""

import base64
import hashlib
import json
import random
import sys

import pyarrow as pa
from deltalake import write_deltalake

bodies = [base64.b64encode(random.Random(id).randbytes(786_432)) for id in range(300)]
write_deltalake(sys.argv[1], pa.table({"id": range(300), "body": pa.array(bodies, pa.string())}))
print(json.dumps([hashlib.md5(body).hexdigest() for body in bodies]))
