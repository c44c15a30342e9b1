"""The algorithm and λ of a query that names none, and the λ that `auto` stands for."""

from typing import Literal, NamedTuple

from polytaste_models.retrieval.candidates import Candidates


class Defaults(NamedTuple):
    algorithm: str
    lam: float | Literal["auto"]
    usual_lam: float
    """What `auto` gives a user of usual breadth."""
    usual_breadth: float
    """The mean, over users, of how many tastes they have in effect: 1 / Σ p(c|u)²."""

    def changed(self, algorithm: str | None, lam: float | Literal["auto"] | None) -> "Defaults":
        """None keeps a value."""
        lam = self.lam if lam is None else lam
        usual_lam = self.usual_lam if lam == "auto" or lam == 0 else lam
        return Defaults(algorithm or self.algorithm, lam, usual_lam, self.usual_breadth)

    def personal_lambda(self, candidates: Candidates) -> float:
        """The odds λ / (1 − λ) grow in proportion to the breadth of the user's tastes."""
        if not candidates.likes or not len(candidates.weights):
            return self.usual_lam
        lam, ratio = self.usual_lam, 1 / float(candidates.weights @ candidates.weights) / self.usual_breadth
        return round(lam * ratio / (1 - lam + lam * ratio), 3)
