"""Tables, migrations, and atomic operations named for their purpose."""
