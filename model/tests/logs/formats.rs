//! Format strings as users paste them, and what each field means.

use crate::*;

const TIMED: &str = "\"/a\" 1700000000.500 0.250\n\"/b c\" 1700000001.000 0.125\n";

#[test]
fn a_format_may_be_pasted_in_any_of_its_wrappings() {
    let apache = "\"/a\" 1700000000250 250000\n\"/b c\" 1700000000875 125000\n";
    let others = "\"/a\" [14/Nov/2023:22:13:20 +0000] 0.250\n";
    let wrappings: [(&str, &str, &[&str]); 4] = [
        (
            "nginx",
            TIMED,
            &[
                r#""$uri" $msec $request_time"#,
                r#"\"${uri}\" $MSEC $request_time "#,
                r#"'"$uri" $msec $request_time';"#,
                r#""\"$uri\" $msec $request_time""#,
                r#"timed '"$uri" ' "$msec " '$request_time'"#,
                "\u{feff}  log_format  timed  escape=json  '\"$uri\" ' # it's $the path\r\n\t'$msec $request_time';\r\n",
                "# timing\nlog_format timed '\"$uri\" ' $msec ' $request_time';",
            ],
        ),
        (
            "Apache2",
            apache,
            &[
                r#""%U" %{msec}t %D"#,
                r#""\"%U\" %{begin:msec}t %D" timed"#,
                "logformat \"\\\"%!404,500U\\\" \\\n%{msec}t %>D\" timed",
                r#"CustomLog "${APACHE_LOG_DIR}/access.log" "\"%U%q\" %{msec}t %{us}T" env=!quiet"#,
            ],
        ),
        (
            "php_fpm",
            others,
            &[
                r#""%r" [%t] %d"#,
                r#"access.format="\"%r%Q%q\" [%t] %{seconds}d" ; timed"#,
                r#";access.format = '"%r" %{[%d/%b/%Y:%T %z]}T %d'"#,
            ],
        ),
        (
            "gunicorn",
            others,
            &[
                r#""%(U)s" %(t)s %(L)s"#,
                r#"--access-logformat='"%(U)s" %(t)s %(L)s'"#,
                "access_log_format = (\n  '\"%({raw_uri}e)s\" '\n  \"%(t)s %(L)s\"\n)",
            ],
        ),
    ];
    for (server, log, formats) in wrappings {
        for format in formats {
            let trace = read(server, format, log);
            assert_eq!(trace.io.unwrap()[0], 250 * MS, "{format}");
            assert_eq!(trace.arrivals, [0, 625 * MS][..log.lines().count()], "{format}");
        }
    }
}

#[test]
fn quotes_around_every_field_may_be_the_lines_own() {
    let trace = read("nginx", r#""$msec" "$request_time""#, "\"1700000000.500\" \"0.250\"\n");
    assert_eq!(trace.io.unwrap(), [250 * MS]);
}

#[test]
fn nicknames_and_standard_formats_are_known() {
    let common = r#"::1 - ann lee [14/Nov/2023:22:13:20 -0800] "GET / HTTP/1.1" 304 -"#;
    let combined = format!(r#"{common} "-" "curl""#);
    for (server, format, line) in [
        ("apache", None, common),
        ("apache", Some("COMMON"), common),
        ("apache", Some("CustomLog logs/access_log combined"), &combined),
        ("apache", Some("vhost_combined"), &format!("a.example:443 {combined}")),
        ("apache", Some("combinedio"), &format!("{combined} 80 120")),
        ("nginx", Some("'combined'"), &combined),
        ("nginx", Some("access_log /var/log/nginx/access.log main;"), &format!("{combined} \"-\"")),
    ] {
        assert!(open(server, format, line).is_ok(), "{format:?}");
    }
}

#[test]
fn each_duration_has_its_servers_unit() {
    for (server, field, written) in [
        ("apache", "%D", "2000000"),
        ("apache", "%T", "2"),
        ("apache", "%{s}T", "2"),
        ("apache", "%{ms}T", "2000"),
        ("php-fpm", "%d", "2.000"),
        ("php-fpm", "%d", "2,000"),
        ("php-fpm", "%{mili}d", "2000.000"),
        ("php-fpm", "%{milliseconds}d", "2000.000"),
        ("php-fpm", "%{micro}d", "2000000"),
        ("gunicorn", "%(T)s", "2"),
        ("gunicorn", "%(M)d", "2000"),
        ("nginx", "$upstream_response_time", "0.500, -, 1.000 : 0.500"),
    ] {
        let stamp = match server {
            "apache" => "%t",
            "php-fpm" => "[%t]",
            "nginx" => "[$time_local]",
            _ => "%(t)s",
        };
        let line = format!("{written} [14/Nov/2023:22:13:20 +0000]");
        let trace = read(server, &format!("{field} {stamp}"), line);
        assert_eq!(has_note(&trace, "cut to whole seconds"), written == "2", "{field}");
        assert_eq!(trace.io.unwrap(), [2 * SECOND], "{field}");
    }
}

#[test]
fn each_stamp_marks_the_start_or_the_end() {
    // If stamps are ends, the long request came first.
    let log = "[14/Nov/2023:22:13:20 +0000] 1\n[14/Nov/2023:22:13:30 +0000] 3000\n";
    let iso = "2023-11-14T22:13:20+00:00 1\n2023-11-14T23:13:30+01:00 3000\n";
    for (server, format, log, is_end) in [
        ("nginx", "[$time_local] $request_time", log, true),
        ("nginx", "$time_iso8601 $request_time", iso, true),
        ("apache", "%t %T", log, false),
        ("apache", "%{begin}t %T", log, false),
        ("apache", "%{end}t %T", log, true),
        ("apache", "[%{end:%d/%b/%Y:%X %z}t] %T", log, true),
        ("php-fpm", "[%t] %d", log, false),
        ("php-fpm", "[%T] %d", log, true),
        ("gunicorn", "%(t)s %(T)s", log, true),
    ] {
        let trace = read(server, format, log);
        let gap = if is_end { 2989 * SECOND } else { 10 * SECOND };
        assert_eq!(trace.io.unwrap()[usize::from(!is_end)], 3000 * SECOND, "{format}");
        assert!(trace.arrivals[1].abs_diff(gap) < SECOND, "{format}");
    }
}

#[test]
fn the_finest_stamp_is_used_and_its_parts_add_up() {
    for (format, log) in [
        ("%{sec}t%{msec_frac}t", "1700000000900\n1700000001150"),
        ("%{%s}t.%{usec_frac}t", "1700000000.900000\n1700000001.150000"),
        (
            "%{%F}t %{%T}t,%{msec_frac}t %{%Z}t",
            "2023-12-31 23:59:59,900 +03\n2024-01-01 00:00:00,150 +03",
        ),
        ("%{%F %T %Z}t %{msec_frac}t", "2023-12-31 23:59:59 CET 900\n2024-01-01 00:00:00 CET 150"),
        (
            "%{sec}t %{end:msec}t %{ms}T",
            "1700000000 1700000001000 100\n1700000001 1700000001160 10",
        ),
    ] {
        assert_eq!(read("apache", format, log).arrivals, [0, 250 * MS], "{format}");
    }
}

#[test]
fn two_fine_stamps_beat_a_duration_in_whole_seconds() {
    let trace = read("apache", "%T %{msec}t %{end:msec}t", "0 1700000000900 1700000001150");
    assert_eq!(trace.io.unwrap(), [250 * MS]);
}

#[test]
fn the_manuals_formats_are_understood() {
    let page = include_str!("../../../docs/logs.md");
    let blocks = page.split("```toml\n").skip(1).filter_map(|rest| rest.split("```").next());
    let lines = [
        r#"::1 1700000000.500 "GET /" 200 0.260 0.250"#,
        r#"{"time":1700000000.500,"request":"GET /","took":0.250}"#,
    ];
    assert_eq!(blocks.clone().count(), lines.len());
    for (block, line) in blocks.zip(lines) {
        let keys: toml::Table = block.parse().unwrap();
        let format = keys["arrivals"]["log_format"].as_str().unwrap();
        assert_eq!(read("nginx", format, line).io.unwrap(), [250 * MS]);
    }
}

#[test]
fn a_format_that_cannot_work_is_refused_with_its_cause() {
    for (server, format, part) in [
        ("nginx", "%h %t", "none of nginx's fields"),
        ("nginx", "combind", "did you mean `combined`"),
        ("nginx", "", "none of nginx's fields"),
        ("nginx", "$status $request_time", "no time stamp"),
        ("nginx", "$uri$msec", "nothing parts `$uri` from `$msec`"),
        ("nginx", "$msec\n$uri", "line break"),
        ("nginx", "log_format a '$msec';\nlog_format b '$uri';", "more than one setting"),
        ("apache", "%{%b %d %T}t", "with a year"),
        ("apache", "%{%F %H:%M}t", "and seconds"),
        ("apache", "%t %{ns}T", "`%{ns}T` is not a field"),
        ("php-fpm", "%h %t", "`%h` is not a field"),
        ("gunicorn", "%t", "is not a field"),
        ("caddy", "$msec", "the choices are: nginx"),
    ] {
        assert_refused(server, Some(format), TIMED, &[part]);
    }
    assert_refused("nginx", Some(&"$a ".repeat(30_000)), TIMED, &["limit of 64"]);
}
