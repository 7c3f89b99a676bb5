"""Spot attacks in a simulated network log: first with features made by hand, then with the search."""

from sklearn.ensemble import RandomForestClassifier

import featsmith as fs
from featsmith.demo import network_log

log = network_log(4_000)

by_hand = fs.Recipe(
    [
        fs.FlagMissing(),
        fs.Impute(["bytes_sent", "bytes_received"]),
        fs.Derive({"bytes_per_second": "(bytes_sent + bytes_received) / duration"}),
        fs.Log(["bytes_sent", "bytes_received", "bytes_per_second"]),
        fs.IsIn("dst_port", values=[25, 53, 80, 443], name="known_port"),
        fs.IsIn("dst_port", values=[22, 23, 3389, 4444, 5900], name="suspicious_port"),
        fs.IpParts(),
        fs.DateParts("timestamp", parts=["hour"]),
        fs.Interval("timestamp_hour", low=22, high=6, name="night"),
        fs.Cyclical("timestamp_hour"),
        fs.OneHot("protocol"),
        fs.Keep(fs.numeric()),
        fs.SelectBest(k=12, score="mutual_info"),
    ],
    time="timestamp",
)
forest = RandomForestClassifier(40, min_samples_leaf=3, class_weight="balanced", random_state=0)

# Every step, the selection too, is fitted again inside each fold.
comparison = fs.compare({"by hand": by_hand}, log, "attack", model=forest, metric="roc_auc", repeats=1)
print(comparison, comparison.performance("by hand"), comparison.stability("by hand"), sep="\n\n")

print("\nThe search, on the same log:\n")
print(fs.discover(log, "attack", time="timestamp"))
