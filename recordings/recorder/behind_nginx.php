<?php
// Waits for the microseconds in a header, which the access log does not show.
usleep((int) $_SERVER['HTTP_X_WORK']);
