//! Who runs, and in which order.

use gomap_bench::maps::{self, Integers};
use gomap_bench::{Hasher, Workload};

use crate::{assert_refused, quick, small};

#[test]
fn the_maps_take_turns_in_rotation_and_are_ranked() {
    let entrants = vec![
        maps::mutex::<Integers>(),
        maps::unshared::<Integers>(),
        maps::rwlock::<Integers>(),
    ];
    let alone = Workload {
        threads: 1,
        ..small("read=100")
    };
    let mut race = quick(entrants, vec![alone]);
    race.rounds = 3;
    let mut initials = String::new();
    let report = race.run_with_progress(&mut |at| {
        assert_eq!((at.done, at.total), (initials.len(), 9));
        initials += &at.map[..1];
    });
    assert_eq!(initials, "mururmrmu");
    assert!(
        report
            .unwrap()
            .results
            .is_sorted_by_key(|it| -it.ops_per_sec)
    );
}

#[test]
fn two_maps_of_one_name_are_refused() {
    let twins = vec![maps::mutex::<Integers>(); 2];
    assert_refused(
        quick(twins, vec![small("read=100")]).run(),
        &["two maps are named \"mutex\""],
    );
}

#[test]
fn a_peer_that_was_compiled_without_its_own_hasher_sits_that_race_out() {
    let own = Workload {
        hasher: Hasher::Own,
        ..small("read=100")
    };
    assert_refused(
        quick(vec![maps::mutex::<Integers>()], vec![own]).run(),
        &["none of the maps"],
    );
}

#[test]
fn the_survey_leaves_out_what_no_map_takes_part_in() {
    // `unshared` sits out more threads than cores, and the survey goes up to twice as many.
    let alone = Workload {
        threads: 1,
        ..small("read=100")
    };
    let mut race = quick(vec![maps::unshared::<Integers>()], vec![alone]);
    race.add_survey();
    race.survey.retain(|it| it.name == "read=100");
    let report = race.run().unwrap();
    assert_eq!(report.survey_cells.len(), race.survey.len() - 1);
    #[cfg(feature = "html")]
    assert!(
        !report.to_html().contains("<svg"),
        "a chart has no map in it"
    );
}
