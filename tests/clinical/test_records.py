import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tractable as tr
from tests.clinical.wards import BIRTH, hospital, one_delivery, records_of
from tractable.clinical import Records
from tractable.clinical.resampling import mother_bootstrap, mother_folds


def labs(**columns):
    event = {"delivery_id": "a", "time": "2015-10-01 09:00", "code": "hematocrit", "value": 30}
    return pd.DataFrame([event | columns])


@pytest.mark.parametrize(
    "table, message",
    [
        (labs().drop(columns="time"), "no column 'time' in labs"),
        (labs().drop(columns="value"), "no column 'value' in labs"),
        (labs(time="last Tuesday"), "'time' of labs.*'last Tuesday'.*'a'"),
        (labs(time="01/10/2015"), "unreadable times"),
        (labs(time=None), "missing or unreadable"),
        (labs(time=20151001), "holds numbers"),
        (labs(time="2015-10-01 09:00+02:00"), "time zone"),
        (labs(delivery_id="zz"), "unknown deliveries: 'zz'"),
        (labs(code=None), "'code' of labs is empty"),
        (labs(value="<5"), "not finite numbers.*'<5'"),
    ],
)
def test_bad_events_are_named(table, message):
    with pytest.raises(tr.InputError, match=message):
        Records(one_delivery(), labs=table)


@pytest.mark.parametrize(
    "table, message",
    [
        (one_delivery().drop(columns="mother_id"), "no column 'mother_id'"),
        (one_delivery().iloc[:0], "no rows"),
        (pd.concat([one_delivery()] * 2), "repeats"),
        (one_delivery(mother_id=None), "'mother_id' is empty"),
        (one_delivery(delivered="2015-10-01"), "no time of day"),
        (one_delivery(admitted="2015-10-02 08:00"), "later than 'delivered'"),
        (one_delivery(pregnancy_start="2016-01-01"), "not before 'admitted'"),
    ],
)
def test_bad_deliveries_are_named(table, message):
    with pytest.raises(tr.InputError, match=message):
        Records(table)


@pytest.mark.parametrize("midnight", [BIRTH.normalize(), "2015-10-01 00:00:00"])
def test_a_hundred_deliveries_all_at_midnight_are_dates(midnight):
    table = pd.concat([one_delivery(delivered=midnight)] * 100).assign(delivery_id=range(100))
    assert len(Records(table.iloc[:99])) == 99
    with pytest.raises(tr.InputError, match="no time of day"):
        Records(table)


@pytest.mark.parametrize(
    "kind, time, before",
    [
        ("labs", "2015-10-01 11:59:59", True),
        ("labs", "2015-10-01 12:00", False),
        ("labs", "2015-10-01", False),
        ("labs", "2015-09-30", True),
        ("labs", "2015-10-01 00:00", False),
        ("labs", "2015-10-01 00:00:01", True),
        ("diagnoses", "2015-10-01", False),
        ("diagnoses", BIRTH.normalize(), False),
        ("diagnoses", "2015-10-01 00:01", True),
    ],
)
def test_the_cut_is_at_delivery_and_a_date_means_its_end(kind, time, before):
    records = Records(one_delivery(), **{kind: labs(time=time)})
    assert (len(records.before[kind]), len(records.after[kind])) == (before, not before)


@pytest.mark.parametrize("kind", ["labs", "vitals", "medications"])
def test_a_date_among_timestamps_cannot_leak(kind):
    delivered = pd.Timestamp(one_delivery()["delivered"].iloc[0])
    times = [delivered - pd.Timedelta(minutes=1), delivered.normalize()]
    records = Records(one_delivery(), **{kind: pd.concat([labs(time=time) for time in times])})
    assert (len(records.before[kind]), len(records.after[kind])) == (1, 1)


def test_the_look_back_ends_eight_months_before_pregnancy():
    edge = -(39 * 7 + 243) * 24
    records = records_of(("labs", "old", edge - 1, 1), ("labs", "kept", edge, 1))
    assert list(records.before["labs"]["code"]) == ["kept"]


def test_a_split_keeps_mothers_whole_and_loses_nothing():
    records = Records(**hospital().tables)
    for seed in range(3):
        train, test = records.split(seed=seed)
        assert not set(train.mothers) & set(test.mothers)
        assert sorted([*train.ids, *test.ids]) == sorted(records.ids)
        assert test.mothers.nunique() == round(0.2 * records.mothers.nunique())
    pd.testing.assert_frame_equal(
        tr.clinical.risk_factors(test), tr.clinical.risk_factors(records).loc[test.ids]
    )


@given(st.integers(0, 1000), st.integers(2, 6))
def test_folds_and_resamples_keep_mothers_whole(seed, folds):
    rng = np.random.default_rng(seed)
    mother = np.unique(rng.integers(80, size=150), return_inverse=True)[1]
    y = rng.random(150) < 0.25
    fold = mother_folds(mother, y, folds, seed)
    for assigned in [fold, *mother_bootstrap(mother, 2, seed)]:
        assert (pd.Series(assigned).groupby(mother).nunique() == 1).all()
    assert set(fold[y]) == set(fold[~y]) == set(range(folds))
