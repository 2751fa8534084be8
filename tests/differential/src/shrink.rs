//! Cutting a failing list down to the items that matter.

use anyhow::Result;

/// Removes ever smaller runs of items for as long as `still_fails`. The last item always stays.
pub fn shrink<T: Clone>(
    mut items: Vec<T>,
    mut still_fails: impl FnMut(&[T]) -> Result<bool>,
) -> Result<Vec<T>> {
    let mut run = items.len().div_ceil(2);
    loop {
        let before = items.len();
        // From the back, so that a step goes before the steps that it depends on are tried.
        let mut end = items.len().saturating_sub(1);
        while end > 0 {
            let start = end.saturating_sub(run);
            let candidate = [&items[..start], &items[end..]].concat();
            if still_fails(&candidate)? {
                items = candidate;
            }
            end = start;
        }
        if run <= 1 && items.len() == before {
            return Ok(items);
        }
        run = run.div_ceil(2);
    }
}

#[cfg(test)]
mod tests {
    use super::shrink;

    #[test]
    fn only_the_items_that_cause_the_failure_remain() {
        let fails = |items: &[u32]| Ok(items.contains(&3) && items.contains(&41));
        assert_eq!(shrink((0..100).collect(), fails).unwrap(), [3, 41, 99]);
    }
}
