//! Markdown tables, printed a row at a time since rows take long.

pub(super) fn print_head(title: &str, columns: &[&str]) {
    println!("\n### {title}\n");
    print_row(columns);
    println!("|{}", "---|".repeat(columns.len()));
}

pub(super) fn print_row(cells: &[impl AsRef<str>]) {
    let cells: Vec<&str> = cells.iter().map(AsRef::as_ref).collect();
    println!("| {} |", cells.join(" | "));
}

pub(super) fn yes_or_no(is_so: bool) -> &'static str {
    if is_so { "yes" } else { "no" }
}

/// Starts a table whose rows are those of [`print_figure`] and [`print_target`].
pub(super) fn print_targets_head(title: &str) {
    print_head(title, &["What", "Measured", "Target", "Met"]);
}

pub(super) fn print_figure(what: &str, measured: &str) {
    print_row(&[what, measured, "", ""]);
}

pub(super) fn print_target(what: &str, measured: &str, target: &str, is_met: bool) {
    print_row(&[what, measured, target, yes_or_no(is_met)]);
}
