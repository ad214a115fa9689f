"""The samples that have been taken of the two sides."""

from collections import defaultdict

from autoimprove.measure.method import Method
from autoimprove.measure.sample import Sample, score_of
from autoimprove.stats.evidence import Measure, Pair, Side


class Recorder(Measure):
    """Takes samples by a method, and keeps them. It applies no guard, since the unchanged code may fail one."""

    def __init__(self, method: Method) -> None:
        self.method = method
        # Of the candidate.
        self.samples: list[Sample] = []
        self.best_samples: list[Sample] = []

    def __call__(self, side: Side, seed: int) -> float:
        return score_of(self.take(side, seed))

    def pair(self, first: Side, seed: int) -> Pair:
        samples = self.take_pair(first, seed)
        return Pair(seed, score_of(samples["best"]), score_of(samples["candidate"]))

    def take(self, side: Side, seed: int) -> Sample:
        sample = self.method.sample(side, seed)
        (self.best_samples if side == "best" else self.samples).append(sample)
        return sample

    def take_pair(self, first: Side, seed: int) -> dict[Side, Sample]:
        samples = self.method.pair(first, seed)
        self.best_samples.append(samples["best"])
        self.samples.append(samples["candidate"])
        return samples

    def sample_pairs(self) -> list[tuple[Sample, Sample]]:
        """The best's and the candidate's, for each seed that both have had."""
        bests = {each.seed: each for each in self.best_samples}
        return [(bests[each.seed], each) for each in self.samples if each.seed in bests]

    def score_pairs(self) -> list[Pair]:
        return [Pair(new.seed, score_of(old), score_of(new)) for old, new in self.sample_pairs()]

    def benchmark_pairs(self) -> dict[str, list[Pair]]:
        pairs: dict[str, list[Pair]] = defaultdict(list)
        for old, new in self.sample_pairs():
            for name in old.benchmarks.keys() & new.benchmarks.keys():
                pairs[name].append(Pair(new.seed, old.benchmarks[name].value, new.benchmarks[name].value))
        return pairs
