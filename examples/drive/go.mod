module github.com/jobplan/jobplan/examples/drive

go 1.24

require (
	github.com/jobplan/jobplan v0.2.0
	pgregory.net/rapid v1.3.0
)

require (
	github.com/robfig/cron/v3 v3.0.1 // indirect
	github.com/stretchr/testify v1.12.1
	go.yaml.in/yaml/v3 v3.0.5 // indirect
)

replace github.com/jobplan/jobplan => ../..
