"""The functions and classes that `samepatient` exports."""
