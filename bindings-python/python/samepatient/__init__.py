"""Patient matching that does not merge twins.

>>> import samepatient as sp
>>> result = sp.dedupe("patients.csv")  # or a pandas, polars or pyarrow table, or a list of dicts
>>> result.records  # the input, with a patient_id on each row
>>> result.review  # the pairs that need a person
"""

import importlib
from typing import TYPE_CHECKING

from samepatient._native import Model, __version__
from samepatient.api.matching import dedupe, link, train
from samepatient.api.records import BlockingKey, blocking_keys, compare, hash_key, match_key, normalize
from samepatient.api.result import Result
from samepatient.api.roster import Check, Roster, RosterMatch, rank
from samepatient.api.tokens import TokenLinks, link_tokens, tokenize
from samepatient.errors import Error
from samepatient.io import read, write
from samepatient.results.match import Evidence, Match
from samepatient.tables.table import Table

# Names whose module loads on first use, to keep the import quick. A name may be that of the module itself.
_LAZY = {
    "spark": "samepatient.spark",
    "Registry": "samepatient.registry",
    "charts": "samepatient.charts",
    "Estimate": "samepatient.api.estimate",
    "collision_probability": "samepatient.api.estimate",
    "estimate": "samepatient.api.estimate",
    "national_figures": "samepatient.api.estimate",
    "population_figures": "samepatient.api.estimate",
    "u_probability": "samepatient.api.estimate",
    "Evaluation": "samepatient.results.evaluation",
    "evaluate": "samepatient.results.evaluation",
    "fhir": "samepatient.fhir",
    "hl7v2": "samepatient.hl7v2",
}

if TYPE_CHECKING:
    from samepatient import charts as charts
    from samepatient import fhir as fhir
    from samepatient import hl7v2 as hl7v2
    from samepatient import spark as spark
    from samepatient.api.estimate import Estimate as Estimate
    from samepatient.api.estimate import collision_probability as collision_probability
    from samepatient.api.estimate import estimate as estimate
    from samepatient.api.estimate import national_figures as national_figures
    from samepatient.api.estimate import population_figures as population_figures
    from samepatient.api.estimate import u_probability as u_probability
    from samepatient.registry import Registry
    from samepatient.results.evaluation import Evaluation as Evaluation
    from samepatient.results.evaluation import evaluate as evaluate
else:

    def __getattr__(name):
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = importlib.import_module(_LAZY[name])
        return module if _LAZY[name] == f"{__name__}.{name}" else getattr(module, name)

    def __dir__():
        return sorted({*__all__, *_LAZY})


__all__ = [
    "BlockingKey",
    "Check",
    "Error",
    "Evidence",
    "Match",
    "Model",
    "Registry",
    "Result",
    "Roster",
    "RosterMatch",
    "Table",
    "TokenLinks",
    "__version__",
    "blocking_keys",
    "compare",
    "dedupe",
    "hash_key",
    "link",
    "link_tokens",
    "match_key",
    "normalize",
    "rank",
    "read",
    "tokenize",
    "train",
    "write",
]
