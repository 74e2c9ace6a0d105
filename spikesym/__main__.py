from spikesym.cli.main import main

raise SystemExit(main())
