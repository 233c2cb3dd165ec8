import pandas as pd
import pytest

import tractable as tr
from tests.clinical.wards import hospital, records_of

BASELINE = ("labs", "hematocrit", -30, 36.3)
CODE = ("diagnoses", "postpartum_hemorrhage", 2)
ROUTINE = ("vitals", "blood_loss", 1, 0)


@pytest.mark.parametrize(
    "events, rule",
    [
        ([("vitals", "blood_loss", 1, 1000)], None),
        ([("vitals", "blood_loss", 1, 600), ("vitals", "blood_loss", 3, 401)], "blood loss"),
        ([("labs", "hematocrit", 5, 21)], "hematocrit"),
        ([("labs", "hematocrit", 5, 21.1)], None),
        ([("labs", "hematocrit", -5, 20)], None),
        ([BASELINE, ("labs", "hematocrit", 5, 24.3)], "hematocrit"),
        ([BASELINE, ("labs", "hematocrit", 5, 24.4)], None),
        ([("labs", "hematocrit", -30, 40), ("labs", "hematocrit", 5, 25)], "hematocrit"),
        ([("labs", "hematocrit", -30, 40), ("labs", "hematocrit", 5, 25.1)], None),
        ([("labs", "hematocrit", -300, 40), ("labs", "hematocrit", 5, 25)], None),
        ([("medications", "carboprost", 48)], "drug"),
        ([("medications", "carboprost", 48.1)], None),
        ([("medications", "misoprostol", 0)], "drug"),
        ([("medications", "misoprostol", -0.1)], None),
        ([CODE], None),
        ([("medications", "methylergonovine", 1)], None),
        ([CODE, ("medications", "methylergonovine", 1)], "code and methylergonovine"),
        ([("procedures", "balloon", 3)], "surgery"),
        ([("procedures", "curettage", -9000)], None),
    ],
)
def test_each_rule_at_its_boundary(events, rule):
    records = records_of(ROUTINE, *events)
    met = tr.clinical.phenotype_rules(records).iloc[0]
    assert list(met.index[met]) == ([rule] if rule else [])
    assert tr.clinical.digital_phenotype(records).item() == bool(rule)


@pytest.mark.parametrize("loss, case", [(999, False), (1000, True)])
def test_the_blood_loss_label_includes_1000(loss, case):
    records = records_of(("vitals", "blood_loss", 1, loss))
    assert tr.clinical.blood_loss_phenotype(records).item() == case


@pytest.mark.parametrize("label", ["digital_phenotype", "blood_loss_phenotype"])
def test_foreign_codes_are_refused_and_not_read_as_no_cases(label):
    with pytest.raises(tr.InputError, match="blood_loss"):
        getattr(tr.clinical, label)(records_of(("vitals", "EBL", 1, 2000)))


EARLIER_DOSES = [("medications", "misoprostol", hours) for hours in (-30, -24, -18)]


@pytest.mark.parametrize(
    "code, hours, case",
    [("misoprostol", -12, False), ("misoprostol", 12, True), ("carboprost", -12, True)],
)
def test_a_dose_at_midnight_before_a_birth_at_noon_may_be_an_induction(code, hours, case):
    records = records_of(*EARLIER_DOSES, ("medications", code, hours))
    assert tr.clinical.digital_phenotype(records).item() == case


def test_misoprostol_with_dates_alone_is_refused_on_the_day_of_delivery():
    assert tr.clinical.digital_phenotype(records_of(("medications", "misoprostol", 12))).item()
    with pytest.raises(tr.InputError, match=r"misoprostol .* no time of day.* 'a'"):
        tr.clinical.digital_phenotype(records_of(("medications", "misoprostol", -12)))


def test_the_drug_rule_agrees_with_the_clock_when_inductions_fall_at_midnight():
    tables = hospital().tables
    drugs = tables["medications"].copy()
    delivered = drugs["delivery_id"].map(tables["deliveries"].set_index("delivery_id")["delivered"])
    moved = drugs.index[(drugs["code"] == "misoprostol") & (drugs["time"] < delivered)][::8]
    drugs.loc[moved, "time"] = delivered[moved].dt.normalize()
    specific = drugs["code"].isin(["carboprost", "misoprostol", "tranexamic_acid"])
    timely = (drugs["time"] - delivered).between(pd.Timedelta(0), pd.Timedelta(hours=48))
    records = tr.clinical.Records(**tables | {"medications": drugs})
    met = tr.clinical.phenotype_rules(records)["drug"]
    assert len(moved) > 5
    assert set(met.index[met]) == set(drugs["delivery_id"][specific & timely])
