/// Writes the tests of every operation, for a [`Fixture`](crate::Fixture).
#[macro_export]
macro_rules! operation_tests {
    ($($fixture:tt)*) => {
        $crate::tests! {
            { $($fixture)* }
            writing::files_of_every_size_round_trip,
            writing::a_stream_of_unknown_length_is_published_at_commit,
            writing::an_upload_that_is_not_committed_leaves_the_old_file,
            writing::a_local_file_is_published_unless_it_changes_on_its_way,
            writing::a_cancelled_write_cannot_be_committed,
            writing::only_if_absent_has_one_winner_or_is_refused,
            writing::only_over_a_version_has_one_winner_or_is_refused,
            writing::the_modification_time_is_kept_as_declared,
            writing::close_ends_every_clone,
            writing::sources_and_sinks_open_for_each_transfer,
            reading::ranges_are_exact,
            reading::preconditions_are_checked,
            reading::a_file_replaced_during_a_read_is_never_mixed,
            reading::missing_files_and_folders_are_told_apart,
            folders::listings_are_flat_or_recursive,
            folders::a_listing_of_several_pages_is_complete_and_deletes_in_batches,
            folders::folders_are_made_and_removed,
            folders::many_clones_write_into_one_new_folder,
            relocating::rename_moves_and_replaces,
            relocating::copy_keeps_the_source,
            relocating::if_absent_never_replaces,
            names::awkward_names_round_trip,
            names::unsafe_paths_are_refused,
        }
    };
}

/// Writes the tests of rotation and redaction, for a [`RotatingFixture`](crate::RotatingFixture).
#[macro_export]
macro_rules! rotation_tests {
    ($($fixture:tt)*) => {
        $crate::tests! {
            { $($fixture)* }
            rotation::each_open_resolves_afresh,
            rotation::an_open_connection_survives_a_rotation_behind_a_cache,
            rotation::a_working_job_waits_for_a_late_secret,
            rotation::a_working_job_gives_up_after_the_wait,
            rotation::credentials_that_never_worked_fail_at_once,
            rotation::a_failing_resolver_is_named_as_the_cause,
            rotation::no_secret_is_printed_or_logged,
        }
    };
}

/// Writes the tests of login counts, for a [`LockoutFixture`](crate::LockoutFixture).
#[macro_export]
macro_rules! lockout_tests {
    ($($fixture:tt)*) => {
        $crate::tests! {
            { $($fixture)* }
            lockout::one_login_serves_many_operations,
            lockout::parallel_opens_try_a_wrong_password_once,
            lockout::parallel_workers_try_a_stale_password_once,
            lockout::a_refusal_lapses_with_a_single_probe,
        }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! tests {
    ($fixture:tt $($module:ident::$check:ident,)*) => {
        $($crate::tests!(@one $module $check $fixture);)*
    };
    (@one $module:ident $check:ident { #[$attribute:meta] $($rest:tt)* } $($kept:tt)*) => {
        $crate::tests!(@one $module $check { $($rest)* } $($kept)* #[$attribute]);
    };
    (@one $module:ident $check:ident { $fixture:expr } $($kept:tt)*) => {
        #[test]
        $($kept)*
        fn $check() {
            $crate::run(async { $crate::checks::$module::$check(&$fixture).await });
        }
    };
}
