//! The kinds that follow a real server's pool, with that server's defaults and checks.

mod apache;
mod php_fpm;
mod settings;
mod threads;

pub(super) use apache::{APACHE_KEYS, apache_prefork};
pub(super) use php_fpm::{PHP_FPM_KEYS, php_fpm};
pub(super) use threads::{ELASTIC_KEYS, JAVA_KEYS, elastic, java_executor};
