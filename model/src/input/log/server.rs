//! The servers whose logs can be read.

use std::str::FromStr;

use crate::input::InputError;
use crate::scenario::choices;

/// What wrote a log.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs, reason = "the variants are the servers' names")]
pub enum Server {
    Nginx,
    Apache,
    PhpFpm,
    Gunicorn,
}

const NGINX_COMBINED: &str = r#"$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent "$http_referer" "$http_user_agent""#;
const APACHE_COMMON: &str = r#"%h %l %u %t "%r" %>s %b"#;
const APACHE_COMBINED: &str = r#"%h %l %u %t "%r" %>s %b "%{Referer}i" "%{User-Agent}i""#;
const PHP_FPM: &str = r#"%R - %u %t "%m %r" %s"#;
const GUNICORN: &str = r#"%(h)s %(l)s %(u)s %(t)s "%(r)s" %(s)s %(b)s "%(f)s" "%(a)s""#;

impl Server {
    const ALL: [Self; 4] = [Self::Nginx, Self::Apache, Self::PhpFpm, Self::Gunicorn];

    /// Its name in scenarios.
    pub fn name(self) -> &'static str {
        match self {
            Self::Nginx => "nginx",
            Self::Apache => "apache",
            Self::PhpFpm => "php-fpm",
            Self::Gunicorn => "gunicorn",
        }
    }

    /// The field that logs a request's duration best.
    pub fn duration_field(self) -> &'static str {
        match self {
            Self::Nginx => "`$request_time`",
            Self::Apache => "`%D`",
            Self::PhpFpm => "`%{milli}d`",
            Self::Gunicorn => "`%(D)s`",
        }
    }

    /// The character that starts a field.
    pub(super) fn marker(self) -> char {
        if self == Self::Nginx { '$' } else { '%' }
    }

    /// The settings that state a format. The first is the usual one.
    pub(super) fn settings(self) -> &'static [&'static str] {
        match self {
            Self::Nginx => &["log_format", "access_log"],
            Self::Apache => &["LogFormat", "CustomLog"],
            Self::PhpFpm => &["access.format"],
            Self::Gunicorn => &["access_log_format", "--access-logformat"],
        }
    }

    /// What it writes unless told otherwise.
    pub(super) fn standard_formats(self) -> Vec<String> {
        let formats: &[&str] = match self {
            Self::Nginx => &[NGINX_COMBINED],
            Self::Apache => &[APACHE_COMBINED, APACHE_COMMON],
            Self::PhpFpm => &[PHP_FPM],
            Self::Gunicorn => &[GUNICORN],
        };
        formats.iter().map(|&format| format.to_owned()).collect()
    }

    /// The formats that its stock configurations give a name.
    pub(super) fn nicknames(self) -> Vec<(&'static str, String)> {
        match self {
            Self::Nginx => vec![
                ("combined", NGINX_COMBINED.into()),
                ("main", format!(r#"{NGINX_COMBINED} "$http_x_forwarded_for""#)),
            ],
            Self::Apache => vec![
                ("common", APACHE_COMMON.into()),
                ("combined", APACHE_COMBINED.into()),
                ("combinedio", format!("{APACHE_COMBINED} %I %O")),
                ("vhost_combined", format!("%v:%p {APACHE_COMBINED}")),
            ],
            Self::PhpFpm | Self::Gunicorn => Vec::new(),
        }
    }
}

impl FromStr for Server {
    type Err = InputError;

    fn from_str(name: &str) -> Result<Self, InputError> {
        match name.trim().to_lowercase().replace(['-', '_', ' '], "").as_str() {
            "nginx" => Ok(Self::Nginx),
            "apache" | "apache2" | "httpd" => Ok(Self::Apache),
            "phpfpm" | "fpm" => Ok(Self::PhpFpm),
            "gunicorn" => Ok(Self::Gunicorn),
            _ => Err(InputError::new(format!("`{name}` is not a server whose logs can be read"))
                .remedy(choices(name, &Self::ALL.map(Self::name)))),
        }
    }
}
