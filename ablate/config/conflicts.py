"""Combinations of settings that have no meaning. docs/switches.md lists them."""

from ablate.config.settings import Settings


def conflict_in(s: Settings) -> str | None:
    """The reason and the mend, if there is one."""
    head, double, q = f"head={s.head.name}", f"double={s.double.name}", f"q={s.q.name}"
    distributional, munchausen = s.head.name in ("categorical", "quantile"), s.munchausen.name == "on"
    low, high = s.head.v_min, s.head.v_max
    conflicts = [
        (
            s.replay.name != "off" and s.replay.capacity < s.batch_size,
            f"replay.capacity={s.replay.capacity} cannot fill a batch of {s.batch_size}. "
            "Raise it, lower batch_size, or use replay=off.",
        ),
        (
            s.replay.name == "off" and s.samples_per_update < s.actors,
            f"replay.window={s.replay.window} would never learn from some of actors={s.actors}. "
            f"Raise it to at least {s.actors}.",
        ),
        (
            s.learn_start + 1 < s.actors,
            f"With learn_start={s.learn_start}, updates would begin before actors={s.actors} have each played "
            f"a step. Raise learn_start to at least {s.actors}.",
        ),
        (
            s.rmsprop.eps_inside == s.rmsprop.eps_outside == 0,
            "RMSProp would divide by zero. Raise rmsprop.eps_inside or rmsprop.eps_outside.",
        ),
        (
            s.head.name == "categorical" and s.head.atoms == 1,
            "head=categorical with one atom could predict only one value. Raise head.atoms.",
        ),
        (
            s.head.name == "categorical" and low is not None and high is not None and low >= high,
            f"head.v_min={low} must be below head.v_max={high}. Set both.",
        ),
        (
            distributional and s.double.cls,
            f"{double} backs up one number, and {head} needs a distribution. Use head=scalar, or double=on.",
        ),
        (
            distributional and s.target.gradient and "target.gradient" not in s.unused,
            f"{head} fits a fixed label, so no gradient can pass through it. "
            "Use head=scalar, or target.gradient=false.",
        ),
        (
            munchausen and s.double.cls,
            f"munchausen=on and {double} each set the value that is backed up. Use one of them.",
        ),
        (
            s.head.cls and (munchausen or s.double.name != "off"),
            f"{head} makes its own labels, so {'munchausen=on' if munchausen else double} would change "
            "nothing. Write that into its loss, or switch it off.",
        ),
        (
            s.q.cls and s.q.norm == "layer",
            f"q.norm=layer cannot reach into {q}. Add nn.LayerNorm to its class instead.",
        ),
        (
            s.q.cls and s.explore.name == "noisy",
            f"explore=noisy cannot reach into the layers of {q}. Use a built-in network, or explore=boltzmann.",
        ),
    ]
    return next((reason for applies, reason in conflicts if applies), None)
