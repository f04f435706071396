"""Results for people: in a terminal, in a notebook and as a report. None of it shows a patient's value."""
