"""Result types: a compared pair, a run and its evaluation, with their text and HTML representations."""
