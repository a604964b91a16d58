"""The one training loop of every variant, on the paper's networks, points and loss."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain

import numpy as np

from pinn.adam import adam_step, unbiased
from pinn.framework import eagerly, tf
from pinn.ladder.ansatz import Ansatz
from pinn.ladder.soap import Soap
from pinn.ladder.variants import Variant
from pinn.paper.loss import loss_terms, total_loss
from pinn.paper.networks import Networks
from pinn.paper.optimizer import EPSILON
from pinn.paper.points import COORDINATES, shuffled_batches, training_sets
from tumor_model import SolverError, TissueCase
from tumor_model.equations.arithmetic import Value
from tumor_model.library.tissue.scaling import ScaledProblem
from tumor_model.runs.representations import Arrays


@dataclass(frozen=True, eq=False)
class TrainedVariant:
    """The networks after the epoch with the lowest loss. Call it as `verification.grade` does."""

    networks: Networks
    ansatz: Ansatz
    weights: np.ndarray
    loss: float
    epochs: int  # those that were run

    @eagerly()
    def __call__(self, x: np.ndarray, y: np.ndarray, t: np.ndarray) -> Arrays:
        case = self.networks.case
        found: Arrays = {}
        points = tf.constant(np.column_stack([x / case.length_scale, y / case.length_scale, t]))
        for index, layers in enumerate(self.networks.layers(self.weights.astype(float))):
            values = self.ansatz.channels(layers, index == 0, points, ())["value"].numpy()
            found |= zip(self.networks.names[index], values.T, strict=True)
        return {name: values * case.scales[name] for name, values in found.items()}


class VariantTrainer:
    """Its graph is built at the first step, and serves every seed."""

    def __init__(self, case: TissueCase, variant: Variant, epochs: int) -> None:
        self._variant, self._networks = variant, Networks(case, variant.recipe(epochs))
        self._ansatz = Ansatz(self._networks, variant)
        self._gradient = tf.function(self._gradient_and_loss, autograph=False)
        self._adam = tf.function(adam_step, autograph=False)

    @eagerly()
    def train(self, seed: int) -> TrainedVariant:
        networks, recipe, random = self._networks, self._networks.recipe, np.random.default_rng(seed)
        sets = training_sets(ScaledProblem(networks.case), recipe, random)
        weights = networks.initial_weights(random)
        for where in ("interior", "boundary"):
            times = sets[where][COORDINATES][:, 2]
            times[:] = self._ansatz.with_early_times(times, random)
        state, soap = np.stack([weights, 0 * weights, 0 * weights]), Soap(list(chain(*networks.shapes)))
        lowest, best = np.inf, weights
        for epoch in range(recipe.epochs):
            batches = shuffled_batches(sets, recipe.batches, np.random.default_rng([seed, epoch + 1]))
            losses = []
            for done, batch in enumerate(batches, start=epoch * recipe.batches):
                gradient, loss = self._gradient(weights, batch, np.float32(recipe.ramp(epoch)))
                rate = recipe.learning_rate(done / recipe.batches)
                if not np.isfinite(gradient := gradient.numpy()).all():
                    raise SolverError(f"the gradient is not finite in epoch {epoch + 1}")
                if self._variant.soap:
                    weights = weights - rate * soap.direction(gradient)
                else:
                    state = self._adam(state, gradient, np.float32(unbiased(rate, done + 1)), EPSILON)
                    weights = state.numpy()[0]
                losses.append(loss.numpy())
            if (mean := float(np.mean(losses))) < lowest:
                lowest, best = mean, weights
            if lowest <= self._variant.stop_at_loss:
                break
        return TrainedVariant(networks, self._ansatz, best, lowest, epoch + 1)

    def _gradient_and_loss(
        self, weights: Value, batch: Mapping[str, Mapping[str, Value]], ramp: Value
    ) -> tuple[Value, Value]:
        networks = self._networks
        with tf.GradientTape() as tape:
            tape.watch(weights)
            terms = loss_terms(networks, weights, batch, self._ansatz.channels, self._ansatz.rescale)
            ramped = total_loss(networks, terms, ramp)
        gradient = tf.clip_by_norm(tape.gradient(ramped, weights), networks.recipe.clip_norm)
        return gradient, total_loss(networks, terms)
