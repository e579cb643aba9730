package db

// MariaDB is mysql.MariaDBScheme.
const MariaDB Scheme = "mariadb"
