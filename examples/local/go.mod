module github.com/jobplan/jobplan/examples/local

go 1.24

require (
	github.com/jobplan/jobplan v0.2.0
	github.com/jobplan/jobplan/examples/drive v0.2.0
	github.com/stretchr/testify v1.12.1
)

require (
	github.com/robfig/cron/v3 v3.0.1 // indirect
	go.yaml.in/yaml/v3 v3.0.5 // indirect
	pgregory.net/rapid v1.3.0 // indirect
)

replace (
	github.com/jobplan/jobplan => ../..
	github.com/jobplan/jobplan/examples/drive => ../drive
)
