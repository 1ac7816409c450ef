//! Pages of a list that is filtered by the user's rights.

use serde_json::json;

use crate::harness::*;

/// The names on each page.
pub(crate) fn pages(user: &Client, size: usize) -> Vec<Vec<String>> {
    let (mut pages, mut token) = (Vec::new(), Some(String::new()));
    while let Some(after) = token {
        let page = user.get(&format!("{SALES}/tables?pageSize={size}&pageToken={after}")).ok();
        pages.push(names(&page["identifiers"]).into_iter().map(str::to_owned).collect());
        token = page["next-page-token"].as_str().map(str::to_owned);
    }
    pages
}

#[test]
fn pages_are_full_however_many_tables_between_are_hidden() {
    let lake = Lake::local();
    let user = lake.user("user", &[]);
    for number in 10..40 {
        lake.admin.create_table(&format!("t{number}"), json!({})).ok();
    }
    for number in [10, 11, 30, 38] {
        lake.admin.grant("user", &format!("table/lake.sales.t{number}"), &["SELECT_TABLE"]);
    }
    lake.admin.set_owner("table/lake.sales.t25", "user").ok();
    assert_eq!(pages(&user, 2), [&["t10", "t11"][..], &["t25", "t30"], &["t38"]]);
}
