"""The stewards' console and the FHIR endpoints. `app.create_app` needs the `serve` extra."""
