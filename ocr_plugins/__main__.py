from ocr_plugins.cli import main

raise SystemExit(main())
