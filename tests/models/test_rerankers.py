"""The contract that every re-ranker keeps, and each one against a literal version of its objective."""

import numpy as np
import pytest

from polytaste_models import ALGORITHMS, ModelError, diversify
from polytaste_models.rerankers import RERANKERS
from polytaste_models.rerankers.dpp import EPSILON
from polytaste_models.rerankers.inputs import NO_VECTORS, Ranked
from polytaste_models.rerankers.variety import TASTES_ALONE, Variety
from tests.models.candidates import BASE, SIZE, TASTES, RandomCandidates

EVERY = pytest.mark.parametrize("algorithm", ALGORITHMS)
N = 12


class Case(RandomCandidates):
    """With chances and vectors that are random too, so that a re-ranker is tested apart from the ranker."""

    def __init__(self, seed, by_vector=False):
        random = np.random.default_rng(seed)
        super().__init__(random)
        vectors, self.chances = random.normal(0.3, 1, (SIZE, 8)).astype(np.float32), random.random((2, SIZE))
        self.ranked = Ranked(
            self.candidates,
            self.chances,
            vectors if by_vector else NO_VECTORS,
            self.candidates.items,
            TASTES_ALONE[:],
        )
        self.rel = (self.s[:BASE] - self.s[BASE - 1]) / (self.s[0] - self.s[BASE - 1])
        unit, sets = (
            vectors / np.linalg.norm(vectors, axis=1, keepdims=True),
            [set(np.flatnonzero(w)) for w in self.w],
        )
        jaccard = [[len(a & b) / len(a | b) if a | b else 1 for b in sets] for a in sets]
        self.sim = (unit @ unit.T).astype(float) if by_vector else np.array(jaccard)
        self.dist = (1 - self.sim).clip(0, 1)

    def picks(self, algorithm, lam):
        return RERANKERS[algorithm](self.ranked, N, lam)[0].tolist()

    def check(self, algorithm, lam, objective, among=BASE):
        """Algorithm 1 of the paper: each pick has the highest objective, up to rounding."""
        picks = self.picks(algorithm, lam)
        assert len(set(picks)) == N
        for step, pick in enumerate(picks):
            best = max(objective(i, picks[:step]) for i in range(among) if i not in picks[:step])
            assert objective(pick, picks[:step]) == pytest.approx(best, rel=1e-5, abs=1e-6)


@pytest.fixture(params=[(seed, lam) for seed in range(4) for lam in (0.2, 0.6, 1.0)])
def trial(request):
    seed, lam = request.param
    return Case(seed, by_vector=seed % 2 == 1), lam


@pytest.mark.parametrize("algorithm", ["xquad", "subprofile"])
def test_xquad_follows_equations_1_2_3_5_and_8(trial, algorithm):
    case, lam = trial
    in_base = np.arange(SIZE) < BASE
    p_item = case.s * in_base / case.s[:BASE].sum()
    scores = case.sub if algorithm == "subprofile" else (case.s * in_base)[:, None] * case.w
    p_aspect = scores / scores.sum(axis=0)

    def objective(i, chosen):
        novel = sum(
            case.p[c] * p_aspect[i, c] * np.prod([1 - p_aspect[j, c] for j in chosen]) for c in range(TASTES)
        )
        return (1 - lam) * p_item[i] + lam * novel

    case.check(algorithm, lam, objective, SIZE)


@pytest.mark.parametrize(("algorithm", "spread"), [("mmr", np.min), ("max-sum", np.mean)])
def test_distance_methods(trial, algorithm, spread):
    case, lam = trial
    case.check(
        algorithm, lam, lambda i, s: (1 - lam) * case.rel[i] + lam * spread(case.dist[i, s]) if s else -i
    )


def test_dpp_maximises_the_determinant(trial):
    case, lam = trial
    kernel = (1 - EPSILON) * case.sim + EPSILON * np.eye(SIZE)

    def objective(i, chosen):
        volumes = [
            np.linalg.slogdet(kernel[np.ix_(items, items)])[1] if items else 0
            for items in ([*chosen, i], chosen)
        ]
        return (1 - lam) * case.rel[i] + lam * (volumes[0] - volumes[1]) / np.log(1 / EPSILON)

    case.check("dpp", lam, objective)


def test_calibrated_minimises_divergence(trial):
    case, lam = trial
    shares = case.w / case.w.sum(axis=1, keepdims=True).clip(min=1e-12)

    def objective(i, chosen):
        q = 0.99 * shares[[*chosen, i]].mean(axis=0) + 0.01 * case.p
        return (1 - lam) * case.rel[[*chosen, i]].mean() - lam * case.p @ np.log(case.p / q)

    case.check("calibrated", lam, objective)


def test_coverage(trial):
    case, lam = trial
    p = 0.7 * (case.s / case.s[0]) ** 1.5
    left = 1 - 0.5 * p[:, None] * case.w
    case.check("coverage", lam, lambda i, s: p[i] * (1 - lam + lam * case.w[i] @ left[s].prod(axis=0)))


def test_flagship(trial):
    case, lam = trial
    b, p = case.chances
    present = case.s[:BASE] @ case.w[:BASE]
    start = np.sqrt((case.p + 0.01) / (present / present.sum() + 0.01)) / max(case.w.sum() / SIZE, 1)
    left = 1 - case.w * ((p + (1 - p) * lam**4) / 2)[:, None]
    case.check(
        "polytaste",
        lam,
        lambda i, s: (1 - lam) * b[i] + lam * p[i] * case.w[i] @ (start * left[s].prod(axis=0)),
        SIZE,
    )


def test_flagship_with_variety(trial):
    case, lam = trial
    random = np.random.default_rng(7)
    words, sides = (
        random.random((SIZE, 128)) < 0.02,
        random.random((4, 128))[random.integers(4, size=SIZE)] < 0.5,
    )
    words[:, :2] |= random.random((SIZE, 1)) < 0.4
    sides ^= random.random((SIZE, 128)) < 0.04
    popularity = random.uniform(0.01, 1, SIZE).astype(np.float32)
    signatures = np.packbits(np.hstack([words, sides]), axis=1).view(np.uint64)
    variety = Variety(signatures, np.log(popularity), 1.0, 0.5, 1.0, 0.7, 0.3)
    case.ranked = case.ranked._replace(variety=variety[:])
    (b, p), totals, sets = case.chances, case.w.sum(axis=1), [set(np.flatnonzero(w)) for w in case.w]
    shared = (
        case.w
        * np.minimum(1, max(totals.clip(max=2 * totals.mean()).mean(), 1) / totals.clip(min=1e-9))[:, None]
    )
    present = case.s[:BASE] @ case.w[:BASE]
    start = np.sqrt((case.p + 0.01) / (present / present.sum() + 0.01)) / max(shared.sum() / SIZE, 1)
    left = 1 - case.w * ((p + (1 - p) * lam**4) / 2)[:, None]

    def objective(i, chosen):
        power = kin = 0
        for j in chosen[len(chosen) // 10 * 10 :]:
            jaccard = len(sets[i] & sets[j]) / max(len(sets[i] | sets[j]), 1)
            dice = 2 * (words[i] & words[j]).sum() / max(words[i].sum() + words[j].sum(), 1)
            by_title = np.interp(dice, [0.35, 0.5], [0, 1])
            by_vector = np.interp((sides[i] == sides[j]).mean(), [0.85, 0.95], [0, 0.3])
            power += max(np.interp(jaccard, [0.55, 2 / 3], [0, 1]), 0.7 * by_title * (kin + 1), by_vector)
            kin += by_title
        gain = (1 - lam) * b[i] + lam * p[i] * shared[i] @ (start * left[chosen].prod(axis=0))
        return gain * popularity[i] ** (-0.5 * lam) * max(1 - lam, 0.05) ** power

    case.check("polytaste", lam, objective, SIZE)


def test_swap(trial):
    case, lam = trial
    kept = list(range(N))
    for i in range(N, BASE):
        affordable = [j for j in kept if case.rel[i] >= (1 - lam) * case.rel[j]]
        if affordable:
            weakest = min(affordable, key=lambda j: (round(case.dist[j, kept].sum(), 5), -j))
            rest = [j for j in kept if j != weakest]
            if case.dist[i, rest].sum() > case.dist[weakest, rest].sum() + 1e-6:
                kept = [*rest, i]
    assert case.picks("swap", lam) == kept


def test_dum_keeps_what_fills_a_quota_and_then_the_most_relevant():
    categories = [{"a": 1}] * 6 + [{"b": 1}] * 3
    arguments = {"algorithm": "dum", "n": 4, "categories": categories, "tastes": {"a": 1, "b": 1}}
    assert diversify(np.arange(9, 0, -1), lam=0.5, **arguments).tolist() == [0, 1, 2, 6]
    assert diversify(np.arange(9, 0, -1), lam=1, **arguments).tolist() == [0, 1, 6, 7]


@pytest.mark.parametrize("lam", [0.2, 0.5, 0.9])
@pytest.mark.parametrize("seed", range(4))
def test_mmr_picks_what_pyversity_picks(seed, lam):
    pyversity = pytest.importorskip("pyversity")
    random = np.random.default_rng(seed)
    vectors, scores = random.normal(0.3, 1, (100, 16)), random.permutation(np.linspace(0, 1, 100))
    expected = pyversity.mmr(vectors, scores, k=20, diversity=lam).indices
    assert diversify(scores, vectors=vectors, algorithm="mmr", lam=lam, n=20).tolist() == expected.tolist()


@EVERY
@pytest.mark.parametrize("n", [0, 1, 3, 5, 10])
def test_fills_to_n_without_repeats(algorithm, n):
    picks = diversify(
        [5, 4, 3, 2, 1], algorithm=algorithm, n=n, lam=1, categories=[{"a": 1}, {}] * 2 + [{"b": 1}]
    )
    assert len(picks) == len(set(picks.tolist()) & set(range(5))) == min(n, 5)
    assert len(diversify([], algorithm=algorithm, n=n)) == 0


@EVERY
@pytest.mark.parametrize("categories", [{}, {"": 1}, {"rock": 1}])
@pytest.mark.parametrize("lam", [0.5, 1])
def test_keeps_relevance_order_when_nothing_differs(algorithm, categories, lam):
    picks = diversify([1, 5, 3, 4, 2], algorithm=algorithm, lam=lam, n=4, categories=[categories] * 5)
    assert picks.tolist() == [1, 3, 2, 4]


@EVERY
@pytest.mark.parametrize("scores", [[-1, -2, -3], [1, -1], [2, 2, 2], [0, 0, 0], [1e300, 1e-300, 0]])
def test_any_scale_of_scores(algorithm, scores):
    categories = [{name: 1} for name in "aab"[: len(scores)]]
    assert diversify(scores, algorithm=algorithm, lam=0, categories=categories).tolist() == list(
        range(len(scores))
    )
    runs = [diversify(scores, algorithm=algorithm, lam=0.7, categories=categories).tolist() for _ in range(2)]
    assert runs[0] == runs[1]
    assert sorted(runs[0]) == list(range(len(scores)))


@pytest.mark.parametrize("algorithm", ALGORITHMS[1:])
@pytest.mark.parametrize("scale", [1e-4, 1, 1e4])
def test_more_lambda_gives_more_categories(algorithm, scale):
    covered = np.zeros(3)
    for seed in range(20):
        random = np.random.default_rng(seed)
        kinds = np.minimum(random.geometric(np.linspace(0.8, 0.2, 80)), 8)
        arguments = {
            "categories": [{str(kind): 1} for kind in kinds],
            "tastes": {str(k): 1 / k for k in range(1, 9)},
        }
        for step, lam in enumerate((0, 0.25, 1)):
            picks = diversify(scale * np.linspace(1, 0.5, 80), algorithm=algorithm, lam=lam, **arguments)
            covered[step] += len(set(kinds[picks]))
    assert covered[0] < covered[1] < covered[2]


@pytest.mark.parametrize(
    "arguments",
    [{"lam": 2}, {"algorithm": "best"}, {"vectors": [[1.0]]}, {"categories": [{}]}, {"scores": [1, np.nan]}],
)
def test_bad_arguments_are_named(arguments):
    with pytest.raises(ModelError, match=next(iter(arguments))):
        diversify(**({"scores": [2, 1]} | arguments))
