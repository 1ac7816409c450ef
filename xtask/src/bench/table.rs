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
