"""What the FHIR endpoints claim to do."""

from samepatient._native import __version__, fhir_search_parameters
from samepatient.server.site import Json

# The day on which the statement below last changed.
_REVISED = "2027-01-08"


def build_capability_statement(base: str) -> Json:
    """It instantiates no IHE actor, because those must also speak XML."""
    patient = {
        "type": "Patient",
        "interaction": [
            {"code": "read"},
            {"code": "search-type", "documentation": "The parameters must be enough to identify someone."},
            {"code": "update", "documentation": "Conditional only: PUT Patient?identifier=system|value"},
            {"code": "delete", "documentation": "Conditional only: DELETE Patient?identifier=system|value"},
        ],
        "versioning": "no-version",
        "updateCreate": False,
        "conditionalUpdate": True,
        "conditionalDelete": "single",
        "searchParam": [{"name": name, "type": kind} for name, kind in fhir_search_parameters()],
        "operation": [
            {"name": "match", "definition": "http://hl7.org/fhir/OperationDefinition/Patient-match"},
            {"name": "ihe-pix", "definition": "https://profiles.ihe.net/ITI/PIXm/OperationDefinition/IHE.PIXm.pix"},
        ],
    }
    security = {"description": "Send a user's key in the header `Authorization: Bearer <key>`."}
    return {
        "resourceType": "CapabilityStatement",
        "status": "active",
        "date": _REVISED,
        "kind": "instance",
        "software": {"name": "samepatient", "version": __version__},
        "implementation": {"description": "A master patient index", "url": base},
        "fhirVersion": "4.0.1",
        "format": ["json", "application/fhir+json"],
        "rest": [{"mode": "server", "security": security, "resource": [patient]}],
    }
