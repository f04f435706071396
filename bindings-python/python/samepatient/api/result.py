"""What `dedupe` and `link` return."""

from numbers import Integral
from pathlib import Path
from typing import Any

from samepatient.errors import Error
from samepatient.io import FilePath
from samepatient.io.output import check_outputs, write_text
from samepatient.results.pairs import build_pair_table
from samepatient.results.run import Run
from samepatient.tables.column import to_indices


class Result(Run):
    """The patients of a run. Its tables are of the input's kind, and each is built on first access.

    Printing it gives a summary that holds no patient's value.

    Attributes:
        output_column: The name of the column of patient ids.
    """

    def write_review(self, path: FilePath) -> None:
        """Write the pairs in doubt side by side, as ``.xlsx`` or ``.csv``, with a column for a person's decision.

        Pass the filled-in file as ``decisions`` to `dedupe`, or as ``labels`` to `train`. It holds patients' values.
        """
        from samepatient.reporting import workbook

        review = workbook.build_review(self._sides, self._core.review(), self._decided)
        workbook.write_workbook(self._check_output(path), review)

    def sample_pairs(self, n: int, path: FilePath | None = None, *, seed: int = 0) -> Any:
        """Draw a stratified sample of `n` pairs, as a table with the review workbook's columns.

        Fill in its ``decision`` column and pass it to `samepatient.evaluate`, for weighted estimates of the whole
        table's precision and recall. It holds patients' values.

        Args:
            n: The sample size, at least 12. A run with fewer pairs gives them all.
            path: Also write the sample to this workbook.
            seed: Another seed draws another sample.
        """
        from samepatient.reporting import workbook

        for name, value, bit_count in (("n", n, 32), ("seed", seed, 64)):
            if not isinstance(value, Integral) or not 0 <= int(value) < 2**bit_count:
                raise Error("invalid_input", f"{name} must be an integer from 0 to 2**{bit_count} - 1.", name)
        pairs = self._core.sample_pairs(n, seed)
        sample = workbook.build_sample(self._sides, pairs)
        if path is not None:
            workbook.write_workbook(self._check_output(path), sample)
        left, right = (to_indices(pair[end] for pair in pairs) for end in ("left", "right"))
        columns = {name: cells for name, cells in sample.columns.items() if name not in ("left", "right")}
        return build_pair_table(self._sides, left, right, columns)

    def write_report(self, path: FilePath, truth: Any = None) -> None:
        """Write the summary and charts as one HTML page that loads nothing and holds no patient's value.

        With `truth`, as `samepatient.evaluate` takes it, precision and recall are measured rather than estimated.
        """
        from samepatient.reporting import report

        write_text(self._check_output(path), report.render_page(self, truth))

    def _check_output(self, path: FilePath) -> Path:
        file = Path(path).expanduser()
        check_outputs([file], [*self._sides.origins, *self._decided.origins])
        return file
