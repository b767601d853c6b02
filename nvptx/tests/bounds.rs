//! What declarations and assumptions say about a number.

use ptx_opt_nvptx::nodes::Bounds;

fn members(bounds: Option<Bounds>) -> Vec<u64> {
    bounds.map_or(Vec::new(), |it| (it.least..=it.greatest).step_by(it.multiple as usize).collect())
}

#[test]
fn a_meet_has_exactly_the_common_members_and_its_facts_hold_them() {
    let ends = || (0..16).step_by(3);
    let all = ends().flat_map(|least| ends().flat_map(move |end| (1..7).map(move |step| (least, end, step))));
    let all: Vec<Bounds> =
        all.filter_map(|(least, end, step)| Bounds::new(least, end as u64, step)).collect();
    for (&a, &b) in all.iter().flat_map(|a| all.iter().map(move |b| (a, b))) {
        let mut common = members(Some(a));
        common.retain(|member| members(Some(b)).contains(member));
        assert_eq!(members(a.meet(b)), common, "{a:?} and {b:?}");
        assert!(common.iter().all(|&member| a.meet(b).unwrap().facts(4).contains(member.into())));
    }
}

#[test]
fn only_zero_is_a_multiple_of_two_huge_numbers() {
    let [a, b] = [u64::MAX, u64::MAX - 1].map(|step| Bounds::new(0, u64::MAX, step.into()).unwrap());
    assert_eq!(members(a.meet(b)), [0]);
}
