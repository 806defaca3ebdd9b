<?php
// Waits for the microseconds in the query, and says which worker began when.
$began = hrtime(true);
usleep((int) $_SERVER['QUERY_STRING']);
echo '<', getmypid(), ' ', $began, '>';
