# For a Prefect server that you already run, with a process work pool named meterdx.
# The worker needs meterdx installed. Change /srv/meterdx and the time zone to suit.
name: meterdx
prefect-version: 3.10.0

# The code is installed on the worker, so there is nothing to fetch.
pull: []

definitions:
  work_pool: &work_pool
    name: meterdx
    job_variables:
      # Holds meterdx.toml. It must hold no flows/ or tasks.py of someone else's.
      working_dir: /srv/meterdx
      env:
        DO_NOT_TRACK: "1"

deployments:
  - name: daily
    description: Take what is new in the inbox; train the daily models.
    entrypoint: flows.retrain.retrain
    parameters:
      workspace: /srv/meterdx
    schedules:
      - cron: "0 2 * * *"
        timezone: UTC
    work_pool: *work_pool

  - name: weekly
    description: Take what is new in the inbox; train all models.
    entrypoint: flows.retrain.retrain
    parameters:
      workspace: /srv/meterdx
      models: all
    schedules:
      - cron: "0 4 * * 0"
        timezone: UTC
    work_pool: *work_pool

  - name: manual
    description: Write a work list for one export. Choose Custom run.
    entrypoint: flows.diagnose.diagnose
    parameters:
      workspace: /srv/meterdx
    work_pool: *work_pool
