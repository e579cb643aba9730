package db

// The engines' packages have these schemes.
const (
	MariaDB   Scheme = "mariadb"
	OpenGauss Scheme = "opengauss"
	OceanBase Scheme = "oceanbase"
	YashanDB  Scheme = "yashandb"
)
