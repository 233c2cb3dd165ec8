"""The hemorrhage study's tables, and the truth behind them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...errors import require_count
from . import risk
from .aftermath import label_risks, record_aftermath
from .codes import record_background, record_conditions, record_treatment
from .cohort import simulate_cohort
from .log import EventLog
from .measurements import IDLE_VITALS, record_labs, record_vitals

FEWEST, MOST = 100, 1_000_000
RECORDED_COLUMNS = [
    *["delivery_id", "mother_id", "pregnancy_start", "admitted", "delivered"],
    *["age", "race", "hispanic", "insurance", "married"],
    *["parity", "prior_cesareans", "prior_hemorrhages", "labor", "cesarean"],
]
# Drawn independently of the risk and of everything that bears on it.
IDLE = [
    *["race", "hispanic", "insurance", "married", "alcohol", "tobacco", "drug_use", "height"],
    *["asthma", "depression", "diabetes", "gastrointestinal_disease", "heart_disease"],
    *["renal_disease", "seizures", "thyroid_disease", "gestational_diabetes", "group_b_strep"],
    *["prior_miscarriage", "prior_preterm_birth", "prior_stillbirth"],
    *["early_false_labor", "premature_rupture"],
]


@dataclass(frozen=True, repr=False)
class HemorrhageTruth:
    """What no hospital knows.

    Attributes:
        deliveries: By delivery id: the hidden state ``hemorrhage``, its probability ``risk``, and
            the probabilities of the two labels, ``digital_risk`` and ``blood_loss_risk``.
        effects: Log odds ratios. ``stay`` is hours from admission to delivery. ``fetal_size``
            and ``strain`` (the late rise in vital signs) are standard normal traits.
        thresholds: The six values past which the log odds rise by ``jump`` at once, and by as
            much again over each ``span``, for a span and a half.
        cesarean_anemia_factor: Multiplies the effects of hematocrit and hemoglobin in Cesareans.
        noise: The variables whose presence and values are drawn independently of the risk.
    """

    deliveries: pd.DataFrame
    effects: pd.Series
    thresholds: pd.DataFrame
    cesarean_anemia_factor: float
    noise: frozenset[str]


@dataclass(frozen=True, repr=False)
class HemorrhageStudy:
    """Synthetic medical records.

    Attributes:
        tables: ``deliveries``, and the event tables ``diagnoses``, ``procedures``,
            ``medications``, ``labs`` and ``vitals``, as ``tr.clinical.Records`` takes them.
        truth: The hidden state and the risk that produced them.
    """

    tables: dict[str, pd.DataFrame]
    truth: HemorrhageTruth


def hemorrhage(*, seed: int | None = None, deliveries: int = 70_948) -> HemorrhageStudy:
    """Simulate the medical records of a hospital's deliveries, about 9% with hemorrhage.

    The effects are tuned so that models score about as they do in Zheutlin et al. (2021).
    They are not estimates of any real effect.

    Args:
        seed: Fixes every table.
        deliveries: How many, from 100 to 1,000,000. Each has about 90 events.
    """
    require_count(deliveries, "deliveries", FEWEST, MOST)
    rng = np.random.default_rng(seed)
    cohort = simulate_cohort(deliveries, rng)
    log = EventLog(cohort)
    record_vitals(cohort, log, rng)
    record_labs(cohort, log, rng)
    record_conditions(cohort, log, rng)
    record_treatment(cohort, log, rng)
    background = record_background(cohort, log, rng)
    risk.draw_hemorrhage(cohort, rng)
    record_aftermath(cohort, log, rng)

    tables = {"deliveries": cohort[RECORDED_COLUMNS].copy()}
    tables |= {kind: log.table(kind, with_values=False) for kind in ("diagnoses", "procedures")}
    tables |= {
        kind: log.table(kind, with_values=True) for kind in ("medications", "labs", "vitals")
    }
    hidden = cohort[["delivery_id", "hemorrhage", "risk"]].join(label_risks(cohort))
    effects = risk.EFFECTS | {"prior_hemorrhages > 0": risk.PRIOR_HEMORRHAGE}
    truth = HemorrhageTruth(
        deliveries=hidden.set_index("delivery_id"),
        effects=pd.Series(effects, name="log odds ratio"),
        thresholds=risk.THRESHOLDS.copy(),
        cesarean_anemia_factor=risk.CESAREAN_ANEMIA_FACTOR,
        noise=frozenset([*background, *IDLE, *IDLE_VITALS]),
    )
    return HemorrhageStudy(tables, truth)
