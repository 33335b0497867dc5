imports: {sa: sqlalchemy}
